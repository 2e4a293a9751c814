domain = {{text .Domain}} AND operation_id = toUUID({{text .OperationID}}) AND {{template "started.sql" .}}
    {{- if .Users}} AND user IN {{list .Users}}{{end}}
    {{- if .Clients}} AND client IN {{list .Clients}}{{end}}
    {{- if .Versions}} AND config_version IN {{list .Versions}}{{end}}
