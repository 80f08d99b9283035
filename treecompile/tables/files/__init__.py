"""Files of each format, read and written.

`table` is the way in. It opens delimited text and `workbooks` with `text_tables`, and Parquet and
Arrow with `typed_tables`. Both give `contents`. `writing` is the way out.
"""
