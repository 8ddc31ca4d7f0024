import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.DataBlockIndexType;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.WriteBufferManager;

/**
 * Gives all stores together the 256 MiB that Weir's have, and tunes them for reads by key. Streams has already chosen
 * Bloom filters, universal compaction and no compression.
 */
public final class TunedRocksDb implements RocksDBConfigSetter {
    static {
        RocksDB.loadLibrary();
    }

    /** It holds the memtables, indexes and filters too, in one shard so that the largest of those fit. */
    private static final Cache MEMORY = new LRUCache(256 << 20, 0, false, 0.5);
    private static final WriteBufferManager MEMTABLES = new WriteBufferManager(128 << 20, MEMORY);

    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
        options.setTableFormatConfig(((BlockBasedTableConfig) options.tableFormatConfig())
            .setBlockCache(MEMORY)
            .setCacheIndexAndFilterBlocks(true)
            .setCacheIndexAndFilterBlocksWithHighPriority(true)
            .setPinL0FilterAndIndexBlocksInCache(true)
            .setDataBlockIndexType(DataBlockIndexType.kDataBlockBinaryAndHash));
        options.setWriteBufferManager(MEMTABLES);
        // Spares most reads the search of the memtable.
        options.setMemtableWholeKeyFiltering(true);
        options.setMemtablePrefixBloomSizeRatio(0.02);
    }

    @Override
    public void close(String store, Options options) {}
}
