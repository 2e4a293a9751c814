SELECT topic, partition, topic_id, next FROM kafka_offsets FINAL WHERE consumer_group = ?
