SELECT title FROM operation_targets WHERE domain = {{text .Domain}} AND operation_id = toUUID({{text .OperationID}})
