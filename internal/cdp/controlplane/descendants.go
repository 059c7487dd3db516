package controlplane

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// descendantsOf returns what each of six services runs in an environment, under the service's name.
func (c *Client) descendantsOf(ctx context.Context, environment *Description[Environment]) (Object, error) {
	in := descendants{c, environment.Name, environment.CRN}
	readers := map[string]func(context.Context) ([]Object, error){
		"datahub": in.dataHubs, "dw": in.warehouses, "ml": in.workspaces, "de": in.engineering, "opdb": in.databases, "df": in.flows,
	}
	services := slices.Sorted(maps.Keys(readers))
	lists, err := each(ctx, services, func(ctx context.Context, service string) ([]Object, error) {
		list, err := readers[service](ctx)
		if NotEntitled(err) {
			return nil, nil
		}
		return list, err
	})
	all := Object{}
	for i, service := range services {
		all[service] = plain(lists[i])
	}
	mask(all)
	return all, err
}

// plain gives a list the type that it has in decoded JSON.
func plain(objects []Object) []any {
	list := []any{}
	for _, object := range objects {
		if object != nil {
			list = append(list, object)
		}
	}
	return list
}

type descendants struct {
	client    *Client
	name, crn string
}

func (d descendants) workspaces(ctx context.Context) ([]Object, error) {
	found, err := d.client.Workspaces().Find(ctx, Ref{Environment: d.name})
	documents := make([]Object, len(found))
	for i, workspace := range found {
		documents[i] = workspace.Document
	}
	return documents, err
}

func (d descendants) dataHubs(ctx context.Context) ([]Object, error) {
	listed, err := d.list(ctx, "datahub/listClusters", Object{"environmentName": d.name}, "clusters")
	if err != nil {
		return nil, err
	}
	return each(ctx, listed, func(ctx context.Context, cluster Object) (Object, error) {
		return d.describe(ctx, "datahub/describeCluster", Object{"clusterName": cluster["clusterName"]}, "cluster")
	})
}

func (d descendants) databases(ctx context.Context) ([]Object, error) {
	listed, err := d.list(ctx, "opdb/listDatabases", Object{"environmentName": d.name}, "databases")
	if err != nil {
		return nil, err
	}
	return each(ctx, listed, func(ctx context.Context, database Object) (Object, error) {
		return d.describe(ctx, "opdb/describeDatabase", Object{"databaseName": database["databaseName"], "environmentName": d.name}, "databaseDetails")
	})
}

func (d descendants) warehouses(ctx context.Context) ([]Object, error) {
	listed, err := d.ofTenant(ctx, "dw/listClusters", nil, "clusters")
	if err != nil {
		return nil, err
	}
	return each(ctx, listed, func(ctx context.Context, cluster Object) (Object, error) {
		catalogs, catalogsErr := d.list(ctx, "dw/listDbcs", Object{"clusterId": cluster["id"]}, "dbcs")
		warehouses, warehousesErr := d.list(ctx, "dw/listVws", Object{"clusterId": cluster["id"]}, "vws")
		cluster["dbcs"], cluster["vws"] = plain(catalogs), plain(warehouses)
		return cluster, errors.Join(catalogsErr, warehousesErr)
	})
}

func (d descendants) engineering(ctx context.Context) ([]Object, error) {
	return d.ofTenant(ctx, "de/listServices", Object{"removeDeleted": true}, "services")
}

func (d descendants) flows(ctx context.Context) ([]Object, error) {
	return d.ofTenant(ctx, "df/listServices", nil, "services")
}

// ofTenant picks this environment's entries from a listing of the whole tenant.
func (d descendants) ofTenant(ctx context.Context, operation Operation, request Object, key string) ([]Object, error) {
	all, err := remembered(ctx, d.client, operation, func() ([]Object, error) { return d.list(ctx, operation, request, key) })
	var ours []Object
	for _, entry := range all {
		if Text(entry, "environmentCrn") == d.crn || Text(entry, "environmentName") == d.name {
			ours = append(ours, entry)
		}
	}
	return ours, err
}

func (d descendants) list(ctx context.Context, operation Operation, request Object, key string) ([]Object, error) {
	list, err := pages[Object](ctx, d.client, operation, request, key)
	if notFound(err) {
		return nil, nil
	}
	return list, err
}

// describe returns nil for something that went between the listing and now.
func (d descendants) describe(ctx context.Context, operation Operation, request Object, key string) (Object, error) {
	var reply Object
	if err := d.client.Read(ctx, operation, request, &reply); err != nil && !notFound(err) {
		return nil, err
	}
	description, _ := reply[key].(Object)
	return description, nil
}

// AddDescendants adds to the document of each environment what runs in it.
func (c *Client) AddDescendants(ctx context.Context, environments []*Description[Environment]) error {
	_, err := each(ctx, environments, func(ctx context.Context, environment *Description[Environment]) (_ struct{}, err error) {
		environment.Document["descendants"], err = c.descendantsOf(ctx, environment)
		return struct{}{}, err
	})
	return err
}
