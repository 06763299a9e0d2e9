"""A network trained on many stations, on which a station's own fit builds."""

from toruscast.models.pretrained.consulting import (
    Pretrained,
    choose_pretrained,
    with_likelier_hemisphere,
)

__all__ = ["Pretrained", "choose_pretrained", "with_likelier_hemisphere"]
