"""Record files in and out: delimited text, Parquet, workbooks, LVM, TDMS, UFF 58 and TOA5."""

from twin_ingest.files.reading import read_record, read_windows
from twin_ingest.files.summary import summarize
from twin_ingest.files.writing import write_record, write_records

__all__ = ["read_record", "read_windows", "summarize", "write_record", "write_records"]
