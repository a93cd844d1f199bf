//! Both runtime-free crates, awaited on the program's own tokio runtime.

use slatebridge::{Config, Database, Store};
use slatebridge_tables::{Options, TableStore};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let config = Config::default();

    let db = Database::open(Store::connect("./shop", "orders", &config).await?, &config).await?;
    let txn = db.begin()?;
    txn.put(b"42", b"paid")?;
    txn.commit().await?;
    println!("{:?}", db.get(b"42").await?);
    db.close().await?;

    let store = Store::connect("./shop", "tables", &config).await?;
    let tables = TableStore::open(store, &config, Options::default()).await?;
    let txn = tables.begin().await?;
    txn.create_schema("sales")?;
    txn.commit().await?;
    println!("{:?}", tables.begin().await?.schemas());
    Ok(tables.close().await?)
}
