"""The log for people to read: a table, a spreadsheet and a picture."""
