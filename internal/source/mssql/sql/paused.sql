SELECT 1 FROM sys.extended_properties WHERE class = 0 AND name = @p1
