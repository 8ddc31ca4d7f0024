import java.util.List;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Flink, with the jobs and output of Peer.java. A run lasts from the first input record after the lead-in until the
 * job has finished, which it does once its last checkpoint has committed the output.
 */
public final class FlinkPeer {
    // Flink copies a job's functions, so they reach the measurement through the class.
    private static Peer.Tally tally;
    private static long leadIn;
    private static Peer.Stopwatch stopwatch;

    /** For the source to add each of its records to. */
    static Peer.Tally input() {
        if (tally.records == leadIn) stopwatch = new Peer.Stopwatch();
        return tally;
    }

    private static String run(MiniCluster cluster, String[] words) throws Exception {
        Peer.Job job = Peer.Job.of(words);
        StreamExecutionEnvironment environment = FlinkCluster.environment(job);
        FlinkCluster.write(switch (words[0]) {
            case "nexmark" -> FlinkNexmark.results(environment, job);
            case "streams" -> FlinkStreams.results(environment, job);
            default -> throw new IllegalArgumentException("there is no action " + words[0]);
        }, job);
        tally = new Peer.Tally();
        leadIn = job.number("lead_in");
        if (job.is("gated")) Peer.awaitHarness();
        cluster.executeJobBlocking(environment.getStreamGraph().getJobGraph());
        return stopwatch.stop().result(tally);
    }

    public static void main(String[] arguments) {
        if (List.of(arguments).equals(List.of("version"))) {
            System.out.println(EnvironmentInformation.getVersion() + " on JDK " + System.getProperty("java.version"));
            return;
        }
        try (MiniCluster cluster = FlinkCluster.start()) {
            for (String line = Peer.HARNESS.readLine(); line != null; line = Peer.HARNESS.readLine()) {
                // A run does not pay for the garbage of the one before.
                System.gc();
                System.out.println(run(cluster, line.split("\t")));
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }
}
