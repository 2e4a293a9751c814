SELECT {json}
FROM ({source})
GROUP BY {key}
HAVING {having}
ORDER BY {key}
