since = $__fromTime, until = $__toTime, targets = ${targets:sqlstring},
    filter = map('domain', [${domain:sqlstring}], 'operation', [${operation:sqlstring}]){{- "" -}}
