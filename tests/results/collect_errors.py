"""Prints the error message of each query as JSON. It runs without the project's packages."""

import json
import sys

import duckdb

connection = duckdb.connect(sys.argv[1], read_only=True)
errors = []
for sql in json.loads(sys.argv[2]):
    try:
        connection.sql(sql).fetchall()
        errors.append("")
    except duckdb.InvalidInputException as error:
        errors.append(str(error))
print(json.dumps(errors))
