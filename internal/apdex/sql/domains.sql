SELECT domain, time_zone, profile, retired FROM domains ORDER BY domain
