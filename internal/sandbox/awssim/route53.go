package awssim

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// ZoneName is the name of every hosted zone.
const ZoneName = "example.test."

const maxRecordPage, zonePage = 300, 100

type recordSet struct {
	Zone, Name, Type string
	TTL              int
	Values           []string `xml:"ResourceRecords>ResourceRecord>Value"`
	// Order sorts records as Route 53 lists them.
	Order string
}

func route53Operations() operations {
	return operations{
		"GetHostedZone": inZone(getHostedZone), "ListResourceRecordSets": inZone(listRecordSets),
		"ChangeResourceRecordSets": inZone(changeRecordSets), "ListHostedZones": listHostedZones,
		"GetChange": func(c *call) (object, *Error) { return c.changeInfo(c.resource, "INSYNC"), nil },
	}
}

func route53Route(r *http.Request) (operation, resource string) {
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case len(parts) == 2 && parts[1] == "hostedzone" && r.Method == http.MethodGet:
		return "ListHostedZones", ""
	case len(parts) == 3 && parts[1] == "change":
		return "GetChange", parts[2]
	case len(parts) == 3 && r.Method == http.MethodGet:
		return "GetHostedZone", parts[2]
	case len(parts) == 4 && parts[3] == "rrset" && r.Method == http.MethodGet:
		return "ListResourceRecordSets", parts[2]
	case len(parts) == 4 && parts[3] == "rrset":
		return "ChangeResourceRecordSets", parts[2]
	}
	return r.Method + " " + r.URL.Path, ""
}

func inZone(operation func(*call) (object, *Error)) func(*call) (object, *Error) {
	return func(c *call) (object, *Error) {
		if len(c.resource) > 32 || !spelledWith(c.resource, "") || c.resource != strings.ToUpper(c.resource) {
			return nil, &Error{http.StatusNotFound, "NoSuchHostedZone", "No hosted zone found with ID: " + c.resource}
		}
		return operation(c)
	}
}

func getHostedZone(c *call) (object, *Error) {
	return object{"HostedZone": c.describeZone(c.resource)}, nil
}

func (c *call) describeZone(id string) object {
	return object{"Id": "/hostedzone/" + id, "Name": ZoneName, "CallerReference": id, "ResourceRecordSetCount": c.records.Count(id)}
}

// listHostedZones lists the zones that hold records.
func listHostedZones(c *call) (object, *Error) {
	ids := each(c.records.All(), func(r *recordSet) string { return r.Zone })
	slices.Sort(ids)
	ids, next := page(slices.Compact(ids), func(id string) string { return id }, c.get("marker"), zonePage)
	return object{
		"HostedZones": object{"HostedZone": repeated(each(ids, c.describeZone))}, "IsTruncated": next != nil, "NextMarker": next, "MaxItems": zonePage,
	}, nil
}

func fullName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) + "." }

func recordOrder(name, recordType string) string {
	labels := strings.Split(strings.TrimSuffix(fullName(name), "."), ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + ". " + recordType
}

// listRecordSets starts at the given name, and so returns other records when that one is missing.
func listRecordSets(c *call) (object, *Error) {
	start, size := recordOrder(c.get("name"), c.get("type")), min(cmp.Or(max(c.number("maxitems"), 0), maxRecordPage), maxRecordPage)
	var first []*recordSet
	for _, r := range c.records.Find(c.resource) {
		if r.Order >= start && (len(first) <= size || r.Order < first[size].Order) {
			at, _ := slices.BinarySearchFunc(first, r.Order, func(r *recordSet, order string) int { return cmp.Compare(r.Order, order) })
			first = slices.Insert(first[:min(len(first), size)], at, r)
		}
	}
	result := object{"IsTruncated": len(first) > size, "MaxItems": size}
	if len(first) > size {
		result["NextRecordName"], result["NextRecordType"], first = first[size].Name, first[size].Type, first[:size]
	}
	result["ResourceRecordSets"] = object{"ResourceRecordSet": repeated(each(first, (*recordSet).describe))}
	return result, nil
}

func (r *recordSet) describe() object {
	values := each(r.Values, func(value string) object { return object{"Value": value} })
	return object{"Name": r.Name, "Type": r.Type, "TTL": r.TTL, "ResourceRecords": object{"ResourceRecord": repeated(values)}}
}

// changeRecordSets makes all of a batch's changes or none.
func changeRecordSets(c *call) (object, *Error) {
	var in struct {
		Changes []struct {
			Action            string
			ResourceRecordSet recordSet
		} `xml:"ChangeBatch>Changes>Change"`
	}
	if err := xml.Unmarshal(c.body, &in); err != nil {
		return nil, fail("InvalidInput", "%v", err)
	}
	staged := map[string]*recordSet{}
	for _, change := range in.Changes {
		given := &change.ResourceRecordSet
		given.Zone, given.Name, given.Order = c.resource, fullName(given.Name), recordOrder(given.Name, given.Type)
		key := given.Zone + " " + given.Order
		current, changed := staged[key]
		if !changed {
			current = c.records.Get(key)
		}
		if fault := given.fault(change.Action, current); fault != "" {
			return nil, fail("InvalidChangeBatch", "[%s]", fault)
		}
		if staged[key] = given; change.Action == "DELETE" {
			staged[key] = nil
		}
	}
	for key, record := range staged {
		c.records.Put(key, record)
	}
	return c.changeInfo(c.upperID("C"), "PENDING"), nil
}

func (r *recordSet) fault(action string, current *recordSet) string {
	tried := fmt.Sprintf("Tried to %s resource record set [name='%s', type='%s'] but ", strings.ToLower(action), r.Name, r.Type)
	switch {
	case !strings.HasSuffix("."+r.Name, "."+ZoneName):
		return fmt.Sprintf("RRSet with DNS name %s is not permitted in zone %s", r.Name, ZoneName)
	case len(r.Values) == 0 || slices.Contains(r.Values, ""):
		return "Invalid Resource Record: the value is empty"
	case action == "CREATE" && current != nil:
		return tried + "it already exists"
	case action == "DELETE" && current == nil:
		return tried + "it was not found"
	case action == "DELETE" && (current.TTL != r.TTL || !slices.Equal(current.Values, r.Values)):
		return tried + "the values provided do not match the current values"
	}
	return ""
}

func (c *call) changeInfo(id, status string) object {
	return object{"ChangeInfo": object{"Id": "/change/" + id, "Status": status, "SubmittedAt": c.now}}
}
