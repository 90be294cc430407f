"""The benchmarks' real tables, each a Parquet file in a folder that you give, and their fixed splits."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

TIME = "when"


@dataclass(frozen=True)
class Table:
    name: str
    task: str
    target: str
    unfair: str = ""  # identifiers, leaks, and the date that TIME replaces
    date: str = ""  # the columns that make up the date

    def split(self, folder):
        """Training rows, and a test quarter: the latest if the table is dated, otherwise a seeded one."""
        rows = pd.read_parquet(Path(folder) / f"{self.name}.parquet").dropna(subset=self.target)
        if self.date:
            parts = rows[self.date.split()]
            epoch = parts.shape[1] == 1 and parts.dtypes.iloc[0].kind in "iuf"
            text = parts.astype(str).agg(" ".join, axis=1)
            rows[TIME] = (
                pd.to_datetime(parts.iloc[:, 0], unit="s") if epoch else pd.to_datetime(text, format="mixed")
            )
        rows = rows.drop(columns=list(filter(None, self.unfair.split(",")))).apply(typed)
        if self.date:
            rows = rows.sort_values(TIME, kind="stable")
            last = rows[TIME] > rows[TIME].quantile(0.75)
            halves = rows[~last], rows[last]
        else:
            classes = None if self.task == "regression" else rows[self.target]
            halves = train_test_split(rows, test_size=0.25, random_state=0, stratify=classes)
        return [half.reset_index(drop=True) for half in halves]


def typed(column):
    """Read '?' as missing for every system alike, so that models are compared and not readers."""
    if column.dtype.kind != "O":
        return column
    column = column.astype(object).mask(column.isna() | column.eq("?"))
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if numbers.count() == column.count() else column


ARRIVAL = "arrival_date_year arrival_date_month arrival_date_day_of_month"
HOTEL_LEAKS = "reservation_status,reservation_status_date,assigned_room_type"
TABLES = [
    Table("amazon_access", "binary", "ACTION"),
    Table("bank_marketing", "binary", "deposit", "duration"),
    Table("bike_sharing", "regression", "cnt", "instant,casual,registered,dteday", "dteday"),
    Table("communities_crime", "regression", "ViolentCrimesPerPop"),
    Table("covertype", "multiclass", "Cover_Type"),
    Table("german_credit", "binary", "creditability"),
    Table("give_me_some_credit", "binary", "SeriousDlqin2yrs", "Unnamed: 0"),
    Table("grant_applications", "binary", "class"),
    Table("hotel_bookings", "binary", "is_canceled", HOTEL_LEAKS, ARRIVAL),
    Table("kick", "binary", "IsBadBuy", "PurchDate", "PurchDate"),
    Table("king_county", "regression", "price", "id,date", "date"),
    Table("lending_club", "binary", "loan_status", "id,issue_d", "issue_d"),
    Table("taiwan_credit", "binary", "default"),
    Table("wine_quality", "multiclass", "quality"),
]
