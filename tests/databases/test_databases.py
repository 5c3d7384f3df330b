import sqlite3
import subprocess
import traceback
from contextlib import closing
from datetime import time

import numpy as np
import polars as pl
import pytest

import treegen
from tests.support.engines import MARIADB, MYSQL, SERVERS, Database, on
from tests.support.models import Split, model_of
from treegen.api.predicting import predict_to_file
from treegen.databases import QueryError, connect, is_url, read_columns, read_query
from treegen.errors import FileError, OptionError, TreegenError, hide_passwords
from treegen.ir import Feature
from treegen.options import CompileOptions


@pytest.fixture(params=["sqlite", "duckdb"])
def file_url(request, tmp_path):
    driver = sqlite3 if request.param == "sqlite" else pytest.importorskip("duckdb")
    with closing(driver.connect(tmp_path / "cars.db")) as database:
        database.execute("CREATE TABLE cars AS SELECT 1 AS a, 'é' AS b")
    return f"{request.param}:///{tmp_path}/cars.db"


def test_which_texts_are_urls():
    assert all(map(is_url, ["sqlite:///a.db", "postgresql+psycopg://h/d", "MySQL://h"]))
    assert not any(map(is_url, ["cars.csv", "C://cars.csv", "https://h/cars.csv"]))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mysql://me:p%40ss@host:1/db", "mysql://me:***@host:1/db"),
        ("mysql://me@work:a@b/c#d?e@host:1/db", "mysql://me@work:***@host:1/db"),
        ("postgres://host:1/db?password=a@b&x=y", "postgres://host:1/db?password=***&x=y"),
        ("postgres://me:pw@db/x?name=me@corp", "postgres://me:***@db/x?name=me@corp"),
        ("WHERE a <> 'token=abc'", "WHERE a <> 'token=***'"),
        ("postgres://me@host:1/db", "postgres://me@host:1/db"),
        ("Cannot read mssql:/me:a b@host/db: none.", "Cannot read mssql:/me:***@host/db: none."),
    ],
)
def test_passwords_are_hidden(url, shown):
    assert hide_passwords(url) == shown


@pytest.mark.parametrize("rest", ["me:12/ab@host/db", "me:a?b@host/db", "host?options=me@corp"])
def test_a_url_with_two_readings_is_refused_before_any_connection(rest):
    with pytest.raises(OptionError, match="%2F"):
        list(read_query(f"postgresql://{rest}", "SELECT 1"))


@on(Database("postgres", "postgres"))
def test_an_at_sign_in_a_setting_or_a_password_does_not_move_the_host(database):
    url = database.url.replace("@", ":p@ss@") + "&application_name=me@corp"
    query = "SELECT current_setting('application_name')"
    assert next(read_query(url, query))[1] == [("me@corp",)]


@on(Database("mysql", "mysql"))
def test_a_server_whose_certificate_another_authority_signed_is_refused(database, tmp_path):
    def cipher(authority):
        url = f"{database.url}&ssl_ca={authority}&ssl_verify_identity=false"
        return next(read_query(url, "SHOW SESSION STATUS LIKE 'Ssl_cipher'"))[1][0][1]

    ((folder,),) = next(read_query(database.url, "SELECT @@datadir"))[1]
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout key -out other.pem"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    assert cipher(f"{folder}ca.pem")
    with pytest.raises(TreegenError, match="certificate verify failed"):
        cipher(tmp_path / "other.pem")
    with pytest.raises(TreegenError, match="certificate verify failed"):
        list(read_query(f"{database.url}&ssl_ca={folder}ca.pem", "SELECT 1"))  # by its name


@pytest.mark.parametrize(
    "shape",
    [
        "postgresql://me:{}@/db?host=FOLDER",
        "postgresql:///db?host=FOLDER&password={}&colour=red",
        "mysql://me:{}@/db?unix_socket=FOLDER/none",
        "mysql://me:{}@host:port/db",
        "mysql://me:{}/db",
        "postgresql://me:{}%zz@/db?host=FOLDER",
        "oracle://me:{}@host/db",
        "host=FOLDER password={}",
    ],
)
def test_no_error_shows_the_password(shape, tmp_path):
    secret = "hunter" + str(2)
    with pytest.raises(TreegenError) as caught:
        list(read_query(shape.format(secret).replace("FOLDER", str(tmp_path)), "SELECT 1"))
    assert secret not in "".join(traceback.format_exception(caught.value))


def test_a_file_gives_names_and_rows(file_url):
    assert list(read_query(file_url, "SELECT * FROM cars")) == [(["a", "b"], [(1, "é")])]
    assert list(read_query(file_url, "SELECT a FROM cars WHERE a > 1")) == [(["a"], [])]


@pytest.mark.parametrize(
    "query",
    ["DELETE FROM cars", "VACUUM INTO '{}'", "COPY cars TO '{}'", "SELECT 1; DROP TABLE cars"],
)
def test_a_query_changes_nothing(file_url, query, tmp_path):
    with pytest.raises(QueryError):
        list(read_query(file_url, query.format(tmp_path / "copy")))
    assert [file.name for file in tmp_path.iterdir()] == ["cars.db"]
    assert next(read_query(file_url, "SELECT * FROM cars"))[1]


def test_an_absent_file_is_not_created(tmp_path):
    with pytest.raises(FileError, match="no database file"):
        list(read_query(f"sqlite:///{tmp_path}/none.db", "SELECT 1"))
    assert not list(tmp_path.iterdir())


@on(*SERVERS)
def test_a_server_gives_batches_and_is_only_read(database):
    digits = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(40))
    noon = "CAST('12:00:00' AS TIME) AS noon"
    query = f"WITH d AS ({digits}) SELECT a.n % 1 AS n, {noon} FROM d a, d b, d c;"
    batches = list(read_query(database.url, query))
    assert [len(rows) for _, rows in batches] == [50_000, 14_000]
    assert (batches[0][0], batches[0][1][0]) == (["n", "noon"], (0, time(12)))
    with pytest.raises(QueryError):
        list(read_query(database.url, "CREATE TABLE never (a INTEGER)"))


EVERY_PLAIN_TYPE = """
SELECT 9007199254740993 AS n, CAST(0.1 AS FLOAT8) AS x, CAST(1.5 AS DECIMAL(6, 2)) AS n, TRUE AS b,
    CAST('a,"b"
c' AS VARCHAR) AS t, CAST('' AS VARCHAR) AS e, DATE '2024-02-29' AS d,
    TIMESTAMP '2024-02-29 01:02:03.25' AS s, CAST('-Infinity' AS FLOAT4) AS f
UNION ALL SELECT NULL, NULL, CAST(NULL AS DECIMAL(6, 2)), NULL, NULL, NULL, NULL,
    TIMESTAMP '2024-01-01 00:00:00', CAST(0.1 AS FLOAT4);
"""


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
@pytest.mark.parametrize(
    ("query", "is_columnar"),
    [
        (EVERY_PLAIN_TYPE, True),
        ("SELECT CAST(NULL AS INTEGER) AS only FROM generate_series(1, 3)", True),
        ("SELECT 1 AS a WHERE FALSE -- nothing", True),
        ("SELECT 1 AS a, INTERVAL '1 day' AS b", False),
    ],
)
def test_columns_hold_what_rows_do(engine, query, is_columnar):
    url = Database(engine, engine).url

    ((names, columns),), ((row_names, rows),) = read_columns(url, query), read_query(url, query)

    assert (names, list(zip(*columns, strict=True))) == (row_names, rows)
    assert isinstance(columns[0], pl.Series) == is_columnar


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
@pytest.mark.parametrize(
    "query",
    [
        "CREATE TABLE never (a INTEGER)",
        "SELECT CAST(CASE WHEN n < 300000 THEN '1' ELSE 'x' END AS INTEGER) "
        "FROM generate_series(1, 300000) AS t (n)",
    ],
)
def test_reading_columns_reports_a_failure_however_late(engine, query):
    with pytest.raises(QueryError, match="The query failed"):
        list(read_columns(Database(engine, engine).url, query))


@on(Database("postgres", "postgres"))
def test_a_date_that_cannot_be_read_is_named_by_its_column(database):
    with pytest.raises(QueryError, match=r"column 'ides' has a value that .* cast it to text\.$"):
        list(read_columns(database.url, "SELECT 1 AS n, DATE '0044-03-15 BC' AS ides"))


@on(*SERVERS)
@pytest.mark.parametrize("beside", ["1", "CURRENT_TIMESTAMP"])
def test_a_four_byte_float_has_the_value_that_a_query_computes_with(database, beside, tmp_path):
    narrow = "CAST({} AS REAL)" if database.dialect == "postgres" else "CAST({} AS FLOAT)"
    rows = (f"SELECT {narrow.format(cell)} AS x, {beside} AS other" for cell in ("1.1", "NULL"))
    query, model = " UNION ALL ".join(rows), model_of([Feature("x")], Split("x", 1.1, 1.0, 2.0))
    assert treegen.predict(model, database.url, query=query)[0] == 2
    predict_to_file(model, database.url, tmp_path / "out.csv", CompileOptions(), query=query)
    assert pl.read_csv(tmp_path / "out.csv", infer_schema=False)["x"].to_list() == ["1.1", None]


@pytest.fixture
def floats_url(database):
    """A table of FLOATs that need more than the six digits which the server sends."""
    with closing(connect(database.url)) as connection, connection.driver.cursor() as cursor:
        cursor.execute("CREATE TABLE places (id INT, x FLOAT)")
        cursor.execute("INSERT INTO places VALUES (1, 37.774929), (3, 1234567), (2, NULL)")
        yield database.url
        cursor.execute("DROP TABLE places")


@on(MYSQL, MARIADB)
@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("SELECT id, x FROM places ORDER BY id DESC;", [3, 2, 1]),
        ("SELECT id, x FROM places ORDER BY id DESC LIMIT 2", [3, 2]),
        ("(SELECT id, x FROM places ORDER BY id LIMIT 2) -- the first", [1, 2]),
        ("WITH p AS (SELECT * FROM places) SELECT id, x, x, '5%' FROM p ORDER BY id", [1, 2, 3]),
    ],
)
def test_a_mysql_float_keeps_all_its_digits_and_the_rows_their_order(floats_url, query, ids):
    ((names, columns),) = read_columns(floats_url, query)
    stored = {1: float(np.float32(37.774929)), 2: None, 3: 1234567.0}
    assert names[:2] == ["id", "x"]
    assert list(columns[0]) == ids
    assert list(columns[1]) == [stored[each] for each in ids]


@on(MYSQL, MARIADB)
@pytest.mark.parametrize("rest", ["; -- all", " WHERE (@n := COALESCE(@n, 0) + 1) < 5"])
def test_a_mysql_float_that_cannot_be_read_whole_is_an_error(floats_url, rest):
    with pytest.raises(QueryError, match=r"six digits of a FLOAT, such as column 2\. Select it"):
        list(read_columns(floats_url, f"SELECT id, x FROM places{rest}"))


@on(MARIADB)
def test_an_offset_is_never_dropped_to_read_a_float_whole(floats_url):
    query = "SELECT id, x FROM places ORDER BY id DESC OFFSET 1 ROWS"
    with pytest.raises(QueryError, match="six digits of a FLOAT"):
        list(read_columns(floats_url, query))
    ((_, columns),) = read_columns(floats_url, f"{query} FETCH NEXT 5 ROWS ONLY")
    assert list(columns[0]) == [2, 1]
