EXEC sys.sp_cdc_enable_table @source_schema = @p1, @source_name = @p2, @capture_instance = @p3,
     @role_name = NULL, @supports_net_changes = 0
