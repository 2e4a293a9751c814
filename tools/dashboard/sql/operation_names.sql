SELECT toString(operation_id) AS id, title FROM operation_targets WHERE domain = ${domain:sqlstring} ORDER BY title
