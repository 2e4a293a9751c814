[multiIf($__interval_s <= 60, 'minute', $__interval_s <= 600, 'five_minutes', 'hour')]{{- "" -}}
