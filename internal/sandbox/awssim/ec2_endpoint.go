package awssim

import (
	"cmp"
	"slices"
	"time"
)

type endpoint struct {
	ID, Region, VPC, Service, Type, Token string
	RouteTables                           []string
	Tags                                  tags
	Created                               time.Time
	// Gone is when a deletion ends.
	Gone time.Time `json:",omitzero"`
}

func (e *endpoint) terms() []string {
	terms := append(e.Tags.terms(), term("region", e.Region), term("vpc-id", e.VPC), term("vpc-endpoint-id", e.ID),
		term("service-name", e.Service), term("vpc-endpoint-type", e.Type), term("token", e.Token))
	return append(terms, each(e.RouteTables, func(id string) string { return term("route-table", id) })...)
}

// state is in lower case, as EC2 sends it, although the SDK's constants are not.
func (c *call) endpointState(e *endpoint) string {
	switch {
	case !e.Gone.IsZero() && !c.now.Before(e.Gone):
		return "deleted"
	case !e.Gone.IsZero():
		return "deleting"
	case c.now.Sub(e.Created) < c.Delays.Settle:
		return "pending"
	}
	return "available"
}

func (c *call) findEndpoints(filters ...filter) []*endpoint {
	return slices.DeleteFunc(search(c, c.endpoints, (*endpoint).terms, filters...), func(e *endpoint) bool {
		return c.endpointState(e) == "deleted"
	})
}

func (c *call) endpoint(id string) (*endpoint, *Error) {
	e := c.endpoints.Get(id)
	if e == nil || e.Region != c.region || c.endpointState(e) == "deleted" {
		return nil, fail("InvalidVpcEndpointId.NotFound", "The Vpc Endpoint Id '%s' does not exist", id)
	}
	return e, nil
}

func createEndpoint(c *call) (object, *Error) {
	made, failure := c.tagsAtCreation()
	e := &endpoint{
		Region: c.region, VPC: c.get("VpcId"), Service: c.get("ServiceName"), Type: cmp.Or(c.get("VpcEndpointType"), "Gateway"),
		Token: c.get("ClientToken"), RouteTables: c.list("RouteTableId"), Tags: made, Created: c.now,
	}
	// A token outlives its endpoint.
	if e.Token != "" {
		if earlier := search(c, c.endpoints, (*endpoint).terms, filter{term("token", e.Token)}); len(earlier) > 0 {
			return object{"vpcEndpoint": c.describeEndpoint(earlier[0])}, nil
		}
	}
	switch failure = cmp.Or(failure, c.checkRoutes(e, e.RouteTables)); {
	case !wellFormed(e.VPC, "vpc"):
		return nil, fail("InvalidVpcId.NotFound", "The Vpc Id '%s' does not exist", e.VPC)
	case e.Service != "com.amazonaws."+c.region+".s3" && e.Service != "com.amazonaws."+c.region+".dynamodb":
		return nil, fail("InvalidServiceName", "The Vpc Endpoint Service '%s' does not exist", e.Service)
	case failure != nil:
		return nil, failure
	}
	e.ID = c.ec2ID("vpce")
	c.endpoints.Put(e.ID, e)
	return object{"vpcEndpoint": c.describeEndpoint(e)}, nil
}

// checkRoutes refuses a route table that has another endpoint for the same service.
func (c *call) checkRoutes(e *endpoint, tables []string) *Error {
	for _, table := range tables {
		if !wellFormed(table, "rtb") {
			return fail("InvalidRouteTableId.NotFound", "The routeTable ID '%s' does not exist", table)
		}
		others := c.findEndpoints(filter{term("route-table", table)}, filter{term("service-name", e.Service)})
		if len(others) > 0 && others[0] != e {
			return fail("RouteAlreadyExists", "route table %s already has a route with destination-prefix-list-id pl-63a5400a", table)
		}
	}
	return nil
}

func modifyEndpoint(c *call) (object, *Error) {
	e, failure := c.endpoint(c.get("VpcEndpointId"))
	if failure == nil {
		failure = c.checkRoutes(e, c.list("AddRouteTableId"))
	}
	if failure != nil {
		return nil, failure
	}
	tables := slices.Concat(e.RouteTables, c.list("AddRouteTableId"))
	slices.Sort(tables)
	e.RouteTables = slices.DeleteFunc(slices.Compact(tables), func(id string) bool { return slices.Contains(c.list("RemoveRouteTableId"), id) })
	c.endpoints.Put(e.ID, e)
	return object{"return": true}, nil
}

func describeEndpoints(c *call) (object, *Error) {
	filters, failure := c.filters("vpc-id", "vpc-endpoint-id", "service-name", "vpc-endpoint-type")
	var byID filter
	for _, id := range c.list("VpcEndpointId") {
		_, missing := c.endpoint(id)
		failure, byID = cmp.Or(failure, missing), append(byID, term("vpc-endpoint-id", id))
	}
	if failure != nil {
		return nil, failure
	}
	if byID != nil {
		filters = append(filters, byID)
	}
	return ec2Page(c, "vpcEndpointSet", c.findEndpoints(filters...), func(e *endpoint) string { return e.ID }, c.describeEndpoint)
}

func (c *call) describeEndpoint(e *endpoint) object {
	return object{
		"vpcEndpointId": e.ID, "vpcId": e.VPC, "serviceName": e.Service, "vpcEndpointType": e.Type, "state": c.endpointState(e),
		"routeTableIdSet": e.RouteTables, "tagSet": e.Tags.describe("key", "value"), "creationTimestamp": e.Created, "ownerId": Account,
	}
}

// deleteEndpoints reports its failures inside a successful reply.
func deleteEndpoints(c *call) (object, *Error) {
	var unsuccessful []object
	for _, id := range c.list("VpcEndpointId") {
		if e, missing := c.endpoint(id); missing != nil {
			unsuccessful = append(unsuccessful, object{"resourceId": id, "error": object{"code": "InvalidVpcEndpoint.NotFound", "message": missing.Message}})
		} else if e.Gone.IsZero() {
			e.Gone = c.now.Add(c.Delays.Settle)
			c.endpoints.Put(id, e)
		}
	}
	return object{"unsuccessful": unsuccessful}, nil
}
