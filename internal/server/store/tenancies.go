package store

import (
	"database/sql"
	"time"

	"github.com/billet/billet/internal/server/driver"
	"github.com/billet/billet/internal/tenancy/wire"
)

// Tenancy is a tenancy without its nodes.
type Tenancy struct {
	// These never change.
	UID, Name         string
	TenantUID, Tenant string
	Network           int
	User, PubKey      string
	VMs               []driver.VM
	Created           time.Time

	Description          string
	Protected            bool
	Status, Reason, Step string
	Login                *wire.Login
	Revision             int
	// Generation rises whenever the hardware has something new to do.
	Generation int
	// Unbuilt is set from the time it gains nodes until a build has seen them all.
	Unbuilt bool
	// Job is the one job that may work on it, if there is any.
	Job string
}

// tenancies reads the VMs from the given column or value.
func (tx *Tx) tenancies(vms, rest string, args ...any) []Tenancy {
	return all(tx, func(t *Tenancy) []any {
		return []any{
			&t.UID, &t.Name, &t.TenantUID, &t.Tenant, &t.Network, &t.User, &t.PubKey, asJSON{&t.VMs}, asTime{&t.Created},
			&t.Description, &t.Protected, &t.Status, &t.Reason, &t.Step, asJSON{&t.Login}, &t.Revision, &t.Generation, &t.Unbuilt, &t.Job,
		}
	}, `SELECT t.uid, t.name, tenant, tenants.name, network, login_user, pub_key, `+vms+`, created,
		t.description, protected, status, reason, step, login, revision, generation, unbuilt, job
		FROM tenancies t JOIN tenants ON tenants.uid = tenant `+rest, args...)
}

// Tenancy returns the tenancy with this name or UID, or nil.
func (tx *Tx) Tenancy(ident string) *Tenancy {
	// With an OR, PostgreSQL keeps the plan that it made for an empty table, and reads every row.
	return first(tx.tenancies("vms", "WHERE t.uid = COALESCE((SELECT uid FROM tenancies WHERE name = $1), $1)", ident))
}

// Tenancies returns, in order of name, those of the tenant with this UID, or all if it is empty.
func (tx *Tx) Tenancies(tenant string) []Tenancy { return tx.tenanciesOf(tenant, "vms") }

// Outlines is Tenancies without the VMs, which take the longest to read.
func (tx *Tx) Outlines(tenant string) []Tenancy { return tx.tenanciesOf(tenant, "'null'") }

func (tx *Tx) tenanciesOf(tenant, vms string) []Tenancy {
	if tenant == "" {
		return tx.tenancies(vms, "ORDER BY t.name")
	}
	return tx.tenancies(vms, "WHERE tenant = $1 ORDER BY t.name", tenant)
}

// AddTenancy stores a new tenancy, which takes its network and the room for its VMs.
func (tx *Tx) AddTenancy(t *Tenancy) {
	tx.exec("INSERT INTO tenancies VALUES ($1, $2, $3, $4, $5, $6, $7, $8, '', 0, '', '', '', 'null', 0, 0, 0, '')",
		t.UID, t.Name, t.TenantUID, t.Network, t.User, t.PubKey, asJSON{t.VMs}, t.Created)
	tx.exec("DELETE FROM free_networks WHERE network = $1", t.Network)
	tx.account(t.VMs, +1)
}

// SaveTenancy stores the fields that can change.
func (tx *Tx) SaveTenancy(t *Tenancy) {
	tx.exec(`UPDATE tenancies SET description = $2, protected = $3, status = $4, reason = $5, step = $6,
		login = $7, revision = $8, generation = $9, unbuilt = $10, job = $11 WHERE uid = $1`,
		t.UID, t.Description, t.Protected, t.Status, t.Reason, t.Step, asJSON{t.Login}, t.Revision, t.Generation, t.Unbuilt, t.Job)
}

// SaveStep stores what is being done to a tenancy.
func (tx *Tx) SaveStep(uid, step string) {
	tx.exec("UPDATE tenancies SET step = $2 WHERE uid = $1", uid, step)
}

// DeleteTenancy removes a tenancy that has no nodes, and frees its network and the room of its VMs.
func (tx *Tx) DeleteTenancy(t *Tenancy) {
	tx.exec("DELETE FROM tenancies WHERE uid = $1", t.UID)
	tx.exec("INSERT INTO free_networks VALUES ($1)", t.Network)
	tx.account(t.VMs, -1)
}

// FreeNetwork returns the lowest network number that no tenancy has.
func (tx *Tx) FreeNetwork() int {
	return value[int](tx, "SELECT COALESCE((SELECT MIN(network) FROM free_networks), (SELECT MAX(network) FROM tenancies) + 1, 1)")
}

// account keeps running totals, so that admitting a tenancy need not read all the others.
func (tx *Tx) account(vms []driver.VM, sign int) {
	for _, vm := range vms {
		tx.exec(`INSERT INTO hypervisors AS h VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO UPDATE
			SET vcpus = h.vcpus + $2, ram_gb = h.ram_gb + $3, storage_gb = h.storage_gb + $4`,
			vm.Hypervisor, sign*vm.VCPUs, sign*vm.RAMGB, sign*vm.StorageGB)
	}
}

// Used returns how much of each hypervisor the tenancies' VMs take.
func (tx *Tx) Used() map[string]driver.Capacity {
	used := map[string]driver.Capacity{}
	for _, vm := range all(tx, func(vm *driver.VM) []any { return []any{&vm.Hypervisor, &vm.VCPUs, &vm.RAMGB, &vm.StorageGB} },
		"SELECT name, vcpus, ram_gb, storage_gb FROM hypervisors") {
		used[vm.Hypervisor] = vm.Capacity
	}
	return used
}

// CountTenancies counts the tenancies by status.
func (tx *Tx) CountTenancies() map[string]int {
	counts := map[string]int{}
	tx.each(func(rows *sql.Rows) error {
		var status string
		var count int
		err := rows.Scan(&status, &count)
		counts[status] = count
		return err
	}, "SELECT status, COUNT(*) FROM tenancies GROUP BY status")
	return counts
}
