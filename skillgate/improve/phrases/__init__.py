"""For `mend`: cutting an edit into phrases that can be undone one by one. Start at `edit.py`."""
