"""Every sentence about a result, in each format. Nothing here measures or judges.

`check_result.py` turns what a check found into a `Result`, with the words of `reasons.py` and `notes.py`.
`formats.py` has the table of the formats that lay a `Result` out.
"""
