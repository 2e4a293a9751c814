package standin

import (
	"fmt"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// russianTexts take the same arguments as the English ones. They are translations made for these
// tests, not the server's own wording.
var russianTexts = map[int]string{
	207:   "Недопустимое имя столбца \"%s\".",
	208:   "Недопустимое имя объекта \"%s\".",
	229:   "Запрещено разрешение %s на объект \"%s\" базы данных \"%s\", схемы \"%s\".",
	4060:  "Не удается открыть базу данных \"%s\", запрашиваемую именем входа.",
	18456: "Ошибка входа пользователя \"%s\".",
}

// report sends an error without ending the batch.
func (s *session) report(err *sqlval.Error) {
	s.conn.Message(err.Number, 16, s.wording(err))
}

func (s *session) wording(err *sqlval.Error) string {
	if !s.server.russian || err.Number >= userError {
		return err.Error()
	}
	if format, known := russianTexts[err.Number]; known && len(err.Args) > 0 {
		return fmt.Sprintf(format, err.Args...)
	}
	return fmt.Sprintf("Сервер не выполнил инструкцию %v.", err.Args)
}

// notice sends what PRINT does.
func (s *session) notice(text string) { s.conn.Message(0, 0, text) }
