started_at >= {{time .From}} AND started_at < {{time .To}}
    AND indexHint(toDate(started_at) BETWEEN toDate({{time .From}}) AND toDate({{time .To}}))
