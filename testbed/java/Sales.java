import org.apache.spark.sql.SparkSession;

/** A Spark job that writes Parquet, reads it back, joins, groups and ranks, until it is killed. */
public final class Sales {
    public static void main(String[] args) {
        SparkSession spark = SparkSession.builder().master(System.getProperty("spark.master", "local[2]")).appName("sales")
                .config("spark.ui.enabled", false).config("spark.driver.host", "127.0.0.1").config("spark.local.dir", "scratch")
                .config("spark.log.level", "WARN").config("spark.sql.shuffle.partitions", 4)
                .getOrCreate();
        spark.range(5000).selectExpr("id as customer", "concat('region ', id % 13) as region").createOrReplaceTempView("customers");
        while (true) round(spark);
    }

    static void round(SparkSession spark) {
        spark.range(2_000_000).selectExpr("id", "id % 5000 as customer", "concat('item ', id % 37) as item", "pmod(hash(id), 100) as price")
                .write().mode("overwrite").parquet("orders");
        spark.read().parquet("orders").createOrReplaceTempView("orders");
        spark.sql("select * from (select *, rank() over (partition by region order by spent desc) as place from"
                + " (select /*+ merge(customers) */ region, customer, upper(item), sum(price) as spent"
                + " from orders join customers using (customer) group by all)) where place <= 3").collectAsList();
    }
}
