import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.TransactionNamingStrategy;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Flink in this process, with one slot, and the settings, sources and sink of its jobs. */
final class FlinkCluster {
    static final TypeInformation<byte[]> BYTES = TypeInformation.of(byte[].class);
    /** A key and a value, as the sink takes them. */
    static final TypeInformation<Tuple2<byte[], byte[]>> RECORD = Types.TUPLE(BYTES, BYTES);

    private static final String LOOPBACK = "127.0.0.1";

    static MiniCluster start() throws Exception {
        Configuration settings = new Configuration();
        for (String key : new String[] {"rest.address", "rest.bind-address", "jobmanager.rpc.address",
            "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"}) {
            settings.setString(key, LOOPBACK);
        }
        settings.setString("rest.bind-port", "0");
        settings.setString("web.submit.enable", "false");
        settings.setString("web.cancel.enable", "false");
        // Only RocksDB uses it. It is what Weir's stores have.
        settings.setString("taskmanager.memory.managed.size", "256m");
        MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder().setConfiguration(settings)
            .setCommonBindAddress(LOOPBACK).setNumTaskManagers(1).setNumSlotsPerTaskManager(1).build());
        cluster.start();
        return cluster;
    }

    static StreamExecutionEnvironment environment(Peer.Job job) {
        boolean onRocksDb = !job.is("java_in_memory");
        // A checkpoint costs far more than a commit of the others, and on the heap it writes all of the state.
        String interval = job.is("history") ? "10s" : "1s";
        Configuration settings = Configuration.fromMap(Map.of(
            "parallelism.default", "1",
            "pipeline.object-reuse", "true",
            // A type that would need Kryo is an error.
            "pipeline.generic-types", "false",
            "restart-strategy.type", "none",
            "state.backend.type", onRocksDb ? "rocksdb" : "hashmap",
            "execution.checkpointing.incremental", String.valueOf(onRocksDb),
            "execution.checkpointing.mode", job.is("exactly_once") ? "EXACTLY_ONCE" : "AT_LEAST_ONCE",
            "execution.checkpointing.dir", Path.of(job.text("state_dir")).toUri().toString(),
            "execution.checkpointing.interval", interval,
            "execution.checkpointing.min-pause", interval));
        return new StreamExecutionEnvironment(settings);
    }

    /** The records that the topic has when the source starts. */
    static <T> KafkaSource<T> source(Peer.Job job, String topic, KafkaRecordDeserializationSchema<T> schema) {
        return KafkaSource.<T>builder()
            .setBootstrapServers(job.text("bootstrap"))
            .setTopics(topic)
            .setStartingOffsets(OffsetsInitializer.earliest())
            .setBounded(OffsetsInitializer.latest())
            .setDeserializer(schema)
            .setProperty("isolation.level", "read_committed")
            .setProperty("receive.buffer.bytes", "-1")
            .setProperty("max.poll.records", "10000")
            .setProperty("register.consumer.metrics", "false")
            .setProperty("enable.metrics.push", "false")
            .build();
    }

    static byte[] bytes(long number) {
        return ByteBuffer.allocate(Long.BYTES).putLong(number).array();
    }

    /** A class, because Flink cannot find the types of a lambda. */
    private record Field(int position) implements SerializationSchema<Tuple2<byte[], byte[]>> {
        @Override
        public byte[] serialize(Tuple2<byte[], byte[]> record) {
            return record.getField(position);
        }
    }

    static void write(DataStream<Tuple2<byte[], byte[]>> records, Peer.Job job) {
        KafkaRecordSerializationSchema<Tuple2<byte[], byte[]>> schema = KafkaRecordSerializationSchema.builder()
            .setTopic(job.output()).setKeySerializationSchema(new Field(0)).setValueSerializationSchema(new Field(1))
            .build();
        records.sinkTo(KafkaSink.<Tuple2<byte[], byte[]>>builder()
            .setBootstrapServers(job.text("bootstrap"))
            .setRecordSerializer(schema)
            .setDeliveryGuarantee(
                job.is("exactly_once") ? DeliveryGuarantee.EXACTLY_ONCE : DeliveryGuarantee.AT_LEAST_ONCE)
            .setTransactionalIdPrefix(job.text("run"))
            .setTransactionNamingStrategy(TransactionNamingStrategy.POOLING)
            .setProperty("transaction.timeout.ms", "600000")
            .setProperty("linger.ms", "100")
            .setProperty("batch.size", String.valueOf(256 << 10))
            .setProperty("send.buffer.bytes", "-1")
            .setProperty("register.producer.metrics", "false")
            .setProperty("enable.metrics.push", "false")
            .build());
    }
}
