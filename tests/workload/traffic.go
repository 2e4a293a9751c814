package workload

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/tests/standin"
)

var (
	subjects = []string{
		"Документ.ЗаказКлиента", "Документ.РеализацияТоваровУслуг", "Документ.ПоступлениеДенежныхСредств", "Документ.ПриобретениеТоваров",
		"Документ.ПеремещениеТоваров", "Документ.СчетНаОплату", "Документ.ВозвратОтКлиента", "Документ.ЗаказПоставщику",
		"Документ.СписаниеДенежныхСредств", "Документ.УстановкаЦен", "Документ.СчетФактура", "Документ.ИнвентаризацияСклада",
		"Документ.АвансовыйОтчет", "Документ.РасходныйОрдер", "Документ.ПриходныйОрдер", "Документ.КассовыйЧек",
		"Документ.АктСверки", "Документ.КоммерческоеПредложение", "Документ.СборкаТоваров", "Документ.КорректировкаДолга",
		"Документ.ЗаявкаНаОплату", "Документ.ОтчетКомиссионера", "Документ.ЗаданиеНаДоставку", "Документ.ТаможеннаяДекларация",
		"Документ.АктВыполненныхРабот", "Документ.ПересчетТоваров", "Документ.Доверенность", "Документ.ПланПродаж",
		"Документ.ПланЗакупок", "Документ.Претензия",
	}
	actions = []string{
		"Проведение", "ОткрытиеФормы", "Запись", "ОткрытиеСписка", "ПодборТоваров", "Печать", "ЗаполнениеЦен", "ОтменаПроведения", "Поиск", "Выгрузка",
	}
	surnames = []string{"Иванова", "Смирнов", "Кузнецова", "Попов", "Соколова", "Лебедев", "Козлова", "Новиков", "Морозова", "Волков", "Ёлкина", "Д'Арк"}
	clients  = []string{"", "Тонкий клиент", "Тонкий клиент", "Веб-клиент"}
)

// habit is how long an operation takes: log-normally, around its median.
type habit struct {
	operation uuid.UUID
	medianMS  float64
}

func (w *Workload) newID() (id uuid.UUID) {
	for i := range id {
		id[i] = byte(w.random.Uint32())
	}
	return id
}

func (w *Workload) inventOperation() standin.Change {
	n := len(w.habits)
	// Subjects and actions advance together, so that the busiest operations differ in both.
	subject, action := subjects[n%len(subjects)], actions[(n+n/len(subjects))%len(actions)]
	if round := n / (len(subjects) * len(actions)); round > 0 {
		action += fmt.Sprint(round + 1)
	}
	o := Operation{
		ID: w.newID(), Name: subject + "." + action, Title: strings.TrimPrefix(subject, "Документ.") + ": " + action,
		TargetMS: []int64{500, 1000, 1500, 2000, 2500, 3000, 5000}[w.random.IntN(7)],
	}
	if n < 20 {
		o.Priority = int64(n + 1)
	}
	w.habits = append(w.habits, habit{o.ID, float64(o.TargetMS) * (0.2 + 0.5*math.Pow(w.random.Float64(), 2))})
	return w.saveOperation(o)
}

// Release changes the configuration's version, and makes one operation that many times slower.
func (w *Workload) Release(version string, operation uuid.UUID, slowdown float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.version = version
	for i, h := range w.habits {
		if h.operation == operation {
			w.habits[i].medianMS *= slowdown
		}
	}
}

// Invent returns a measurement that ends and is recorded at a time, without writing it.
func (w *Workload) Invent(at time.Time) Measurement {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.invent(at)
}

func (w *Workload) invent(at time.Time) Measurement {
	// A few operations make most of the calls.
	h := w.habits[int(math.Pow(float64(len(w.habits)+1), w.random.Float64()))-1]
	user := w.random.IntN(4 * len(surnames))
	m := Measurement{
		Operation: h.operation, Session: int64(1 + user + 100*(at.YearDay()%10)), RecordedAt: at.UTC().Truncate(time.Second),
		DurationMS: 1 + int64(h.medianMS*math.Exp(0.8*w.random.NormFloat64())), Weight: 1, Failed: w.random.IntN(150) == 0,
		User:          fmt.Sprintf("%s %c.", surnames[user%len(surnames)], []rune("АЕМН")[user/len(surnames)]),
		ConfigVersion: w.version, Client: clients[user%len(clients)],
	}
	if w.random.IntN(20) == 0 {
		m.Weight += w.random.Int64N(500)
	}
	m.StartedAt = at.UTC().Add(-time.Duration(m.DurationMS) * time.Millisecond).Truncate(time.Millisecond)
	return m
}

// History writes n measurements between two times, most of them in working hours (UTC+3).
func (w *Workload) History(n int, from, to time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for n > 0 {
		var batch []Measurement
		for len(batch) < min(n, 500) {
			at := from.Add(time.Duration(w.random.Int64N(int64(to.Sub(from)))))
			if w.random.Float64() < busyness(at) {
				batch = append(batch, w.invent(at))
			}
		}
		w.record(batch...)
		n -= len(batch)
	}
}

func busyness(at time.Time) float64 {
	local := at.UTC().Add(3 * time.Hour)
	fromNoon := float64(local.Hour()) + float64(local.Minute())/60 - 13
	share := 0.15 + 0.85*math.Exp(-fromNoon*fromNoon/20)
	if day := local.Weekday(); day == time.Saturday || day == time.Sunday {
		share /= 2
	}
	return share
}

// Step commits n transactions of every kind that a live infobase has.
func (w *Workload) Step(n int) {
	for range n {
		w.mu.Lock()
		w.step()
		w.mu.Unlock()
	}
}

// Run makes about that many steps a second in the background, until the returned function is called.
func (w *Workload) Run(perSecond int) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(time.Second / time.Duration(perSecond))
		defer ticker.Stop()
		for ctx.Err() == nil {
			w.Step(1)
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (w *Workload) step() {
	now := w.options.Now()
	switch dice := w.random.IntN(100); {
	case dice < 55 || len(w.measurements) == 0:
		w.record(w.invent(now))
	case dice < 75:
		w.flushClient(now)
	case dice < 96:
		w.rewrite(w.random.IntN(len(w.measurements)))
	case dice < 99:
		o := w.operations[w.random.IntN(len(w.operations))]
		if o.TargetMS = max(100, o.TargetMS+100*(w.random.Int64N(5)-2)); w.random.IntN(4) == 0 {
			o.Title = strings.TrimSuffix(o.Title+" (новая)", " (новая) (новая)")
		}
		w.commit(w.saveOperation(o))
	default:
		// The first use of a name creates its item, in the transaction of its first measurement.
		item, first := w.inventOperation(), w.invent(now)
		first.Operation = w.habits[len(w.habits)-1].operation
		w.commit(item, w.add(first))
	}
}

// flushClient writes what one client has kept for up to five minutes.
func (w *Workload) flushClient(now time.Time) {
	first := w.invent(now)
	var batch []Measurement
	for range 2 + w.random.IntN(10) {
		m := w.invent(now.Add(-time.Duration(w.random.Int64N(int64(5 * time.Minute)))))
		m.Session, m.User, m.Client, m.RecordedAt = first.Session, first.User, clients[1], first.RecordedAt
		batch = append(batch, m)
	}
	// Nested operations can agree in everything but the operation.
	if w.random.IntN(4) == 0 {
		nested := batch[0]
		nested.Operation = first.Operation
		batch = append(batch, nested)
	}
	w.record(batch...)
}

// rewrite changes a stored row in one of the ways that a copy can get wrong.
func (w *Workload) rewrite(at int) {
	m := w.measurements[at]
	update := func() {
		if _, taken := w.positions[m.key()]; !taken || m.key() == w.measurements[at].key() {
			change := w.remove(at)
			change.After = w.add(m).After
			w.commit(change)
		}
	}
	switch w.random.IntN(7) {
	case 0:
		w.record(m)
	case 1:
		m.DurationMS += 1 + w.random.Int64N(3000)
		w.record(m)
	case 2:
		m.Failed = !m.Failed
		update()
	case 3:
		m.DurationMS++
		update()
	case 4:
		m.Session++
		update()
	case 5:
		w.commit(w.remove(at))
	default:
		w.commit(w.remove(at))
		w.record(m)
	}
}
