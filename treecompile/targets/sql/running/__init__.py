"""Runs generated SQL, to compare it with the model.

`runner.py` drives it. It reads a file back with `saved_file.py`, and runs it on the probe rows: in
memory with `embedded.py`, or as literals (`rows.py`) at a URL (`addresses.py`, `databases.py`).
`users_table.py` fits the code to a real table, and `real_rows.py` runs it on that.
`check_script.py` writes the same comparison as one query, for any console.
"""
