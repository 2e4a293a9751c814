SELECT groupArray(format('INDEX _by_key_{} {} TYPE {} GRANULARITY {}', toString(cityHash64(name)), expr, type_full, toString(granularity)))
FROM system.data_skipping_indices
WHERE database = currentDatabase() AND table = {name}
  AND expr IN (SELECT name FROM system.columns WHERE database = currentDatabase() AND table = {name} AND is_in_sorting_key)
