SELECT topic, partition, next FROM kafka_offsets FINAL WHERE consumer_group = ?
