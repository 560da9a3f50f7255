//! How each harness and model does, by lane and role. The `measure` SQL function says what a sample is.

use anyhow::Context;
use graphban_contract::{
    Role,
    fleet::{Measurement, MeasurementStatus},
};
use graphban_db::sql;
use graphban_kernel::{Call, Result};
use sea_orm::FromQueryResult;

/// Fewer samples than this say more about luck than about the model.
const ENOUGH: i64 = 5;

#[derive(FromQueryResult)]
pub struct Cell {
    pub lane: String,
    pub role: Role,
    pub harness: String,
    pub model: String,
}

#[derive(FromQueryResult)]
struct Figures {
    samples: i64,
    quality: Option<f64>,
    latency_seconds: Option<f64>,
}

#[derive(FromQueryResult)]
struct Measured {
    #[sea_orm(nested)]
    cell: Cell,
    #[sea_orm(nested)]
    figures: Figures,
}

pub async fn of(call: &Call, cell: Cell) -> Result<Measurement> {
    let select = sql!(
        "SELECT * FROM measure($1, $2, $3, $4, $5)",
        call.project.id,
        &cell.lane,
        cell.role,
        &cell.harness,
        &cell.model
    );
    let figures = call.tx.row(select).await?.context("an aggregate has one row")?;
    Ok(view(Measured { cell, figures }))
}

pub async fn in_lane(call: &Call, lane: &str, most: i64) -> Result<Vec<Measurement>> {
    let select = sql!(
        "SELECT * FROM (
             SELECT DISTINCT lane, role, harness, model FROM attempts WHERE project_id = $1 AND lane = $2
             ORDER BY lane, role, harness, model LIMIT $3
         ) cell, measure($1, lane, role, harness, model)",
        call.project.id,
        lane,
        most,
    );
    Ok(call.tx.rows(select).await?.into_iter().map(view).collect())
}

fn view(Measured { cell, figures }: Measured) -> Measurement {
    let is_measured = figures.samples >= ENOUGH;
    Measurement {
        lane: cell.lane,
        role: cell.role,
        harness: cell.harness,
        model: cell.model,
        status: if is_measured { MeasurementStatus::Measured } else { MeasurementStatus::Unmeasured },
        samples: figures.samples as usize,
        quality: figures.quality.filter(|_| is_measured),
        latency_seconds: figures.latency_seconds.filter(|_| is_measured),
    }
}
