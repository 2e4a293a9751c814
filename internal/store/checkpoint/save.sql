INSERT INTO checkpoints (key, term, token, seq, holder, format, state)
SELECT ?, ?, ?, ?, ?, ?, ?
