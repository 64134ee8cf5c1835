package main

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite"
)

const tables = `customers(id INTEGER PRIMARY KEY, name TEXT, balance INTEGER)
orders(id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers ON DELETE CASCADE, status TEXT)`

const rows = `INSERT INTO customers VALUES (1, 'Acme', 0), (2, 'Globex', 10), (3, 'Test account', 0);
INSERT INTO orders VALUES (1, 1, 'late'), (2, 1, 'delivered'), (3, 2, 'late'), (4, 3, 'delivered');`

// A shop is a database in a temporary folder.
type shop struct {
	folder string
	writer *sql.DB
	reader *sql.DB // for the model's own SQL
}

func openShop(ctx context.Context) (*shop, error) {
	folder, err := os.MkdirTemp("", "shop")
	if err != nil {
		return nil, err
	}
	// Open only fails for a driver that is not linked.
	file := "file:" + filepath.ToSlash(filepath.Join(folder, "shop.db")) + "?_pragma=foreign_keys(1)&_pragma=busy_timeout(5000)"
	writer, _ := sql.Open("sqlite", file)
	reader, _ := sql.Open("sqlite", file+"&mode=ro")
	s := &shop{folder, writer, reader}
	_, err = writer.ExecContext(ctx, "CREATE TABLE "+strings.ReplaceAll(tables, "\n", "; CREATE TABLE ")+"; "+rows)
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *shop) close() { _ = errors.Join(s.reader.Close(), s.writer.Close(), os.RemoveAll(s.folder)) }

type queryInput struct {
	SQL string `json:"sql"`
}

func (s *shop) query(ctx context.Context, input queryInput) (table []map[string]any, err error) {
	// A read-only connection could still ATTACH another file, or VACUUM INTO one. Neither can be a subquery.
	statement := strings.TrimRight(input.SQL, "; \n")
	if strings.Contains(statement, ";") {
		return nil, errors.New("give one statement, with no semicolon in it")
	}
	found, err := s.reader.QueryContext(ctx, "SELECT * FROM ("+statement+"\n)")
	if err != nil {
		return nil, err
	}
	defer found.Close()
	columns, err := found.Columns()
	if err != nil {
		return nil, err
	}
	for found.Next() {
		values, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := found.Scan(targets...); err != nil {
			return nil, err
		}
		row := map[string]any{}
		for i, column := range columns {
			row[column] = values[i]
		}
		table = append(table, row)
	}
	return table, found.Err()
}

type creditInput struct {
	CustomerID int `json:"customerId"`
	Amount     int `json:"amount" minimum:"1"`
}

type customer struct {
	Name    string `json:"name"`
	Balance int    `json:"balance"`
}

func (s *shop) addCredit(ctx context.Context, input creditInput) (c customer, err error) {
	const statement = "UPDATE customers SET balance = balance + ? WHERE id = ? RETURNING name, balance"
	err = s.writer.QueryRowContext(ctx, statement, input.Amount, input.CustomerID).Scan(&c.Name, &c.Balance)
	return c, err
}

type deleteInput struct {
	CustomerID int `json:"customerId"`
}

func (s *shop) deleteCustomer(ctx context.Context, input deleteInput) (c customer, err error) {
	err = s.writer.QueryRowContext(ctx, "DELETE FROM customers WHERE id = ? RETURNING name, balance", input.CustomerID).Scan(&c.Name, &c.Balance)
	return c, err
}
