"""Arrow bindings of the UDFs. Each takes the arguments of one SQL row, or of a chunk of forms.

A list arrives as an Arrow array and a struct as a dict. udfs/signatures.py lists the fields of each argument and
result.
"""
