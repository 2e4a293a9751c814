SELECT {{names .Key}} FROM {{name .Findings}} WHERE {{template "mendable" .}}
