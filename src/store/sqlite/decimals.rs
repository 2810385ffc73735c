//! PostgreSQL's functions on exact decimals, which SQLite lacks. Here their numbers are text.

use bigdecimal::BigDecimal;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::{Connection, Error, Result, ToSql};

pub fn register(connection: &Connection) -> Result<()> {
    define(connection, "numeric_add", |a, b| (a + b).to_string())?;
    define(connection, "numeric_sub", |a, b| (a - b).to_string())?;
    define(connection, "numeric_le", |a, b| a <= b)
}

fn define<T: ToSql + 'static>(
    connection: &Connection,
    name: &str,
    apply: fn(BigDecimal, BigDecimal) -> T,
) -> Result<()> {
    let operand = |call: &Context, at| {
        let number = call.get::<String>(at)?.parse::<BigDecimal>();
        number.map_err(|error| Error::UserFunctionError(error.into()))
    };
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function(name, 2, flags, move |call| {
        Ok(apply(operand(call, 0)?, operand(call, 1)?))
    })
}
