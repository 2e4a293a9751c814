CREATE TABLE queue (before {row}, after {row}, source Tuple(commit_lsn String, change_lsn String), op String)
ENGINE = Kafka SETTINGS kafka_broker_list = '{broker}', kafka_topic_list = '{topic}', kafka_group_name = '{group}',
    kafka_format = 'JSONEachRow';

CREATE MATERIALIZED VIEW to_buffer TO buffer AS
WITH if(op = 'd', before, after) AS r
SELECT op, source.commit_lsn AS commit_lsn, source.change_lsn AS change_lsn, {columns}
FROM queue
