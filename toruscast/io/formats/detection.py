"""Tell a file's format from its first bytes, since an upload can have any name."""

import re

from toruscast.errors import InputError
from toruscast.io.exports import with_facts_of_columns
from toruscast.io.formats.archives import ZIP
from toruscast.io.options import ReadOptions
from toruscast.io.tables.table import Table

_NETCDF = (b"\x89HDF", b"CDF\x01", b"CDF\x02", b"CDF\x05")
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[][{])')


def tables_in(content: bytes, options: ReadOptions, *, runs: bool = False) -> list[Table]:
    """The tables of one unpacked file. Each format's library is imported once it is needed."""
    if content.startswith(_NETCDF):
        from toruscast.io.formats.netcdf import netcdf_table

        return [netcdf_table(content, options, runs=runs)]
    if content.startswith(ZIP):
        from toruscast.io.formats.workbook import workbook_table

        return [with_facts_of_columns(workbook_table(content, options), is_text=True)]
    if content.startswith(b"PAR1"):
        from toruscast.io.formats.parquet import parquet_table

        return [with_facts_of_columns(parquet_table(content))]
    if _JSON.match(content):
        from toruscast.io.formats.json_tables import json_tables

        return json_tables(content)
    if content.startswith(b"GRIB"):
        if not runs:
            raise InputError(
                "A GRIB file holds a model's fields; send it as guidance, or, to use it as "
                "observations, convert it to NetCDF."
            )
        from toruscast.io.formats.grib import grib_tables

        return grib_tables(content, options)
    from toruscast.io.formats.text import text_table

    return [with_facts_of_columns(text_table(content, options), is_text=True)]
