package scaffold

import (
	"os"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows has no zone files
)

// commonZones stand in for a zone known only by its offsets. Where two agree, the first is taken.
var commonZones = []string{
	"UTC", "Europe/Kaliningrad", "Europe/Moscow", "Europe/Samara", "Asia/Yekaterinburg", "Asia/Omsk", "Asia/Krasnoyarsk",
	"Asia/Irkutsk", "Asia/Yakutsk", "Asia/Vladivostok", "Asia/Magadan", "Asia/Kamchatka",
	"Europe/London", "Europe/Berlin", "Europe/Riga", "Asia/Kolkata",
	"America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles",
}

// LocalZone returns an IANA name for this machine's time zone, or UTC when it finds none.
func LocalZone() string {
	link, _ := os.Readlink("/etc/localtime")
	_, linked, _ := strings.Cut(link, "zoneinfo/")
	return zoneLike(time.Local, time.Now().Year(), os.Getenv("TZ"), linked)
}

// zoneLike goes by offsets, since Windows has its own names for zones and Go does not reveal them.
func zoneLike(local *time.Location, year int, preferred ...string) string {
	offsets := func(zone *time.Location) (all [12]int) {
		for month := range all {
			_, all[month] = time.Date(year, time.Month(month+1), 20, 0, 0, 0, 0, time.UTC).In(zone).Zone()
		}
		return all
	}
	for _, name := range slices.Concat(preferred, commonZones) {
		if zone, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" && offsets(zone) == offsets(local) {
			return name
		}
	}
	return "UTC"
}
