SELECT sum(sign) AS count
FROM measurements
WHERE domain = {{text .Domain}} AND recorded_at >= {{time .Since}} AND recorded_at < {{time .Before}}
