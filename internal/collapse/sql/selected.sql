{bounds} AND ({key}) IN (SELECT {key} FROM ({keys}))
