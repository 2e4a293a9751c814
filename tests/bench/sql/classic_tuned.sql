-- The short flush keeps the last, partial block from waiting 7.5 seconds.
CREATE TABLE queue (message String)
ENGINE = Kafka SETTINGS kafka_broker_list = '{broker}', kafka_topic_list = '{topic}', kafka_group_name = '{group}',
    kafka_format = 'RawBLOB', kafka_max_block_size = 65536, kafka_poll_max_batch_size = 8192, kafka_flush_interval_ms = 1000;

CREATE MATERIALIZED VIEW to_buffer TO buffer AS
WITH
    JSONExtract(message, 'Tuple(before {row}, after {row}, source Tuple(commit_lsn String, change_lsn String), op String)') AS e,
    if(e.op = 'd', e.before, e.after) AS r
SELECT e.op AS op, e.source.commit_lsn AS commit_lsn, e.source.change_lsn AS change_lsn, {columns}
FROM queue
