package notify

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// words speaks a channel's language. The English text is the key of the Russian one.
type words struct{ russian bool }

func (w words) say(english string, values ...any) string {
	if w.russian {
		english = cmp.Or(inRussian[english], english)
	}
	return fmt.Sprintf(english, values...)
}

func (w words) number(value float64, places int) string {
	text := strconv.FormatFloat(value, 'f', places, 64)
	if w.russian {
		return strings.Replace(text, ".", ",", 1)
	}
	return text
}

func (w words) date(t time.Time) string {
	return t.Format(map[bool]string{false: time.DateOnly, true: "02.01.2006"}[w.russian])
}

func (w words) moment(t time.Time) string {
	return w.date(t) + t.Format(" 15:04") + " (UTC" + strings.TrimSuffix(t.Format("-07:00"), "+00:00") + ")"
}

func (w words) length(d time.Duration) string {
	minutes := max(1, int(d.Round(time.Minute).Minutes()))
	if minutes < 60 {
		return w.say("%d min", minutes)
	}
	return w.say("%d h %d min", minutes/60, minutes%60)
}

// troubles name the kinds of problem. Another kind is told as needsAttention.
var troubles = map[string]string{
	"failed":           "the pipeline has failed",
	"silent":           "the pipeline has stopped reporting",
	"stopped":          "the pipeline is stopped",
	"waiting":          "the pipeline is waiting for its source",
	"lagging":          "the pipeline is far behind its source",
	"stale_data":       "no new measurements are coming",
	"capture_stopped":  "SQL Server has stopped capturing changes",
	"log_growing":      "the source's transaction log is growing",
	"retention_ending": "changes will soon be cleaned up before they are read",
	"verify_failed":    "the verification has failed",
	"dead_letters":     "some events could not be stored (dead letters)",
	"in_doubt":         "the figures are in doubt",
	"job_failed":       "a scheduled job keeps failing",
}

const needsAttention = "the pipeline needs attention"

var inRussian = map[string]string{
	"the pipeline has failed":                              "конвейер остановился с ошибкой",
	"the pipeline has stopped reporting":                   "конвейер перестал отвечать",
	"the pipeline is stopped":                              "конвейер остановлен",
	"the pipeline is waiting for its source":               "конвейер ждёт источник",
	"the pipeline is far behind its source":                "конвейер сильно отстаёт от источника",
	"no new measurements are coming":                       "новые замеры не поступают",
	"SQL Server has stopped capturing changes":             "SQL Server перестал собирать изменения",
	"the source's transaction log is growing":              "журнал транзакций источника растёт",
	"changes will soon be cleaned up before they are read": "изменения скоро будут удалены непрочитанными",
	"the verification has failed":                          "сверка с источником не прошла",
	"some events could not be stored (dead letters)":       "часть событий не удалось сохранить (dead letters)",
	"the figures are in doubt":                             "данные под сомнением",
	"a scheduled job keeps failing":                        "регламентное задание завершается с ошибкой",
	needsAttention:                                         "конвейер требует внимания",

	"🟢 %s: resolved (%s)": "🟢 %s: устранено (%s)",
	"Since %s.":           "Начало: %s.",
	"It lasted %s.":       "Длительность: %s.",
	"%d min":              "%d мин",
	"%d h %d min":         "%d ч %d мин",

	"🔴 ClickHouse is down":                                   "🔴 ClickHouse недоступен",
	"🟢 ClickHouse is up again":                               "🟢 ClickHouse снова доступен",
	"Nothing is stored meanwhile, and no incident is found.": "Пока он недоступен, замеры не сохраняются и инциденты не ищутся.",
	"It was down from %s, for %s.":                           "Он был недоступен с %s, длительность: %s.",

	"%s and %d more": "%s и ещё %d",
	"🔴 %s: %s is %s times slower than usual":                                    "🔴 %s: %s — в %s раза медленнее обычного",
	"🔴 %s: %s is slow again, %s times":                                          "🔴 %s: %s — снова медленнее в %s раза",
	"🟢 %s: %s is back to normal":                                                "🟢 %s: %s — снова в норме",
	"🟡 %s: %s stays slow: it is the new usual":                                  "🟡 %s: %s — замедление стало новой нормой",
	"🟡 %s: the slowdown of %s is closed, as its measurements no longer show it": "🟡 %s: %s — инцидент закрыт, замеры больше не показывают замедления",
	"It was %s times slower from %s, for %s.":                                   "Замедление в %s раза, начало: %s, длительность: %s.",
	"Cause: the release %s.":                                                    "Причина: релиз %s.",
	"Only in the client %s.":                                                    "Только в клиенте %s.",
	"Only for the user %s.":                                                     "Только у пользователя %s.",
	"No one release, client or user explains it.":                               "Ни релиз, ни вид клиента, ни пользователь этого не объясняют.",
	"Users affected: %d, most of all %s.":                                       "Затронуто пользователей: %d, сильнее всего %s.",
	"Also slow: %s.":                                                            "Также замедлились: %s.",
	"APDEX %s, usually %s. p95 %s s, usually %s s. Measurements: %d.":           "APDEX %s, обычно %s. p95 %s с, обычно %s с. Замеров: %d.",

	"🔴 This channel lists a domain that does not exist": "🔴 В настройках этого канала указан несуществующий домен",

	"%d events":                   "Событий: %d",
	"Earlier events left out: %d": "Не показано более ранних событий: %d",

	"A test of apdex-stream's notifications":                      "Проверка уведомлений apdex-stream",
	"Incidents, and whatever needs the operator, will come here.": "Сюда будут приходить инциденты и всё, что требует внимания администратора.",

	"📊 %s: APDEX from %s to %s":              "📊 %s: APDEX с %s по %s",
	"There were no measurements.":            "Замеров не было.",
	"APDEX %s. Measurements: %d.":            "APDEX %s. Замеров: %d.",
	"In the period before: %s.":              "В предыдущем периоде: %s.",
	"Worse: %s, from %s to %s.":              "Стало хуже: %s, с %s до %s.",
	"Incidents: %d.":                         "Инцидентов: %d.",
	"Warnings: %d. The workbook lists them.": "Предупреждений: %d. Они перечислены в книге Excel.",
}
