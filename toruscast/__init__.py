"""Torus-to-torus regression: two angles in, two angles out.

The public names are listed in `__init__.pyi`. Each is imported when it is first used.
"""

import lazy_loader

__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
# scikit-learn is optional, so neither `import *` nor `help` may ask for it.
__all__.remove("sklearn")
__dir__ = __all__.copy
