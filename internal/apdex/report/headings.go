package report

import (
	"cmp"
	"strings"
)

// look is how a workbook shows a column. One that has none is for programs, and is left out.
type look struct {
	english, russian string
	format           string
	width            float64
}

const (
	asText    = "@"
	asCount   = "#,##0"
	asScore   = "0.000"
	asSeconds = "#,##0.00#"
	asShare   = "0.0%"
	// These two become the language's own.
	asDate, asMoment = "yyyy-mm-dd", "yyyy-mm-dd hh:mm"
)

var looks = map[string]look{
	"domain": {"Domain", "Домен", asText, 16}, "operation": {"Operation", "Операция", asText, 52},
	"title": {"Title in 1C", "Наименование в 1С", asText, 40}, "user": {"User", "Пользователь", asText, 28},
	"client": {"Client", "Клиент", asText, 20}, "config_version": {"Version", "Версия", asText, 14}, "session": {"Session", "Сеанс", "0", 10},
	"day": {"Day", "День", asDate, 12}, "week": {"Week from", "Неделя с", asDate, 12}, "month": {"Month from", "Месяц с", asDate, 12},
	"time": {"Time", "Время", asMoment, 17},

	"target_seconds": {"T, s", "T, с", asSeconds, 10}, "count": {"Measurements", "Замеров", asCount, 15},
	"apdex": {"APDEX", "APDEX", asScore, 10}, "apdex_change": {"APDEX change", "Изменение APDEX", "+0.000;-0.000;0.000", 12},
	"level": {"Level", "Оценка", asText, 15}, "small_sample": {"Small sample", "Мало данных", asText, 10},
	"harm": {"Harm", "Ущерб", "#,##0.0", 10}, "error_rate": {"Errors", "Ошибки", asShare, 10},
	"p50_seconds": {"p50, s", "p50, с", asSeconds, 10}, "p95_seconds": {"p95, s", "p95, с", asSeconds, 10},

	"suggested_target_seconds": {"Suggested T, s", "Предлагаемое T, с", asSeconds, 16}, "trial_target_seconds": {"Trial T, s", "Пробное T, с", asSeconds, 11},
	"trial_apdex": {"APDEX at trial T", "APDEX при пробном T", asScore, 13},

	"floor": {"Agreed APDEX", "Порог APDEX", asScore, 10}, "intervals_met": {"Intervals met", "Интервалов в норме", asCount, 13},
	"intervals_missed": {"Intervals missed", "Интервалов ниже нормы", asCount, 13}, "intervals_no_data": {"Intervals with no data", "Интервалов без данных", asCount, 13},
	"sla": {"SLA", "SLA", asShare, 10}, "sla_change": {"SLA change", "Изменение SLA", "+0.0%;-0.0%;0.0%", 12},

	"started_at": {"Started", "Начало", asMoment, 17}, "detected_at": {"Detected", "Обнаружен", asMoment, 17}, "ended_at": {"Ended", "Окончание", asMoment, 17},
	"outcome": {"Outcome", "Исход", asText, 18}, "slowdown": {"Times slower", "Замедление, раз", "0.0", 13},
	"apdex_usual": {"Usual APDEX", "Обычный APDEX", asScore, 11}, "p95_seconds_usual": {"Usual p95, s", "Обычный p95, с", asSeconds, 11},
	"cause_by": {"Cause", "Причина", asText, 14}, "cause": {"Which", "Какая", asText, 20}, "operations": {"Operations", "Операции", asText, 70},
}

// terms are the fixed words in the columns level, outcome, cause_by and small_sample, and around the tables.
var terms = map[string][2]string{
	"excellent": {"excellent", "отлично"}, "good": {"good", "хорошо"}, "poor": {"poor", "плохо"},
	"very_poor": {"very poor", "очень плохо"}, "unacceptable": {"unacceptable", "неприемлемо"},
	"recovered": {"recovered", "прошло"}, "new_usual": {"the new usual", "стало нормой"}, "silent": {"no more data", "нет новых замеров"},
	"version": {"release", "релиз"}, "client": {"client", "клиент"}, "user": {"user", "пользователь"},
	"true": {"yes", "да"},

	"summary": {"Summary", "Сводка"}, "operations": {"Operations", "Операции"}, "details": {"Details", "Подробности"}, "incidents": {"Incidents", "Инциденты"},
	"report": {"APDEX report", "Отчёт APDEX"}, "period": {"Period", "Период"}, "all time": {"all that is stored", "все сохранённые замеры"},
	"baseline": {"Compared with", "В сравнении с"}, "release": {"Release", "Релиз"}, "working": {"Working time", "Рабочее время"},
	"zone": {"Time zone", "Часовой пояс"}, "only": {"Only", "Отбор"}, "warning": {"Warning", "Внимание"},
	"course": {"APDEX over time", "APDEX по времени"}, "worst": {"The most harmful operations", "Операции с наибольшим ущербом"},
	"worsened": {"The operations that worsened most", "Операции с наибольшим ухудшением"}, "before": {"before", "было"},
	"weekdays": {"Sun Mon Tue Wed Thu Fri Sat", "вс пн вт ср чт пт сб"},
}

// language is 0 for English and 1 for Russian.
type language int

func (l language) term(key string) string { return terms[key][l] }

// lookOf returns a column's heading and its look, if a workbook shows it.
func (l language) lookOf(name string) (string, look, bool) {
	plain, baseline := strings.CutPrefix(name, "baseline_")
	found, shown := looks[plain]
	heading := []string{found.english, found.russian}[l]
	if l == 1 {
		found.format = cmp.Or(map[string]string{asDate: "dd.mm.yyyy", asMoment: "dd.mm.yyyy hh:mm"}[found.format], found.format)
	}
	if baseline {
		heading += " (" + l.term("before") + ")"
		shown = shown && (plain == "count" || plain == "apdex" || plain == "p95_seconds" || plain == "sla" || strings.HasPrefix(plain, "intervals_m"))
	}
	return heading, found, shown
}
