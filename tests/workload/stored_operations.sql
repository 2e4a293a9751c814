SELECT concatWithSeparator('|', toString(operation_id), name, title, toString(target_ms)) AS line, sum(sign) AS net
FROM operations
WHERE domain = ?
GROUP BY line
HAVING net != 0
