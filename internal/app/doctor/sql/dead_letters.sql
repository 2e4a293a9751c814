SELECT uniqExact(id) FROM dead_letters WHERE pipeline = ?
