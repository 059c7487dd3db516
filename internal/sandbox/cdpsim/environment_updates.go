package cdpsim

func changeCredential(r *resource, request object) (object, *failure) {
	if refusal := request.need("credentialName"); refusal != nil {
		return nil, refusal
	}
	r.Doc["credentialName"] = request["credentialName"]
	return object{"environment": environmentSummary(r)}, nil
}

func setTelemetry(r *resource, request object) (object, *failure) {
	r.Doc["workloadAnalytics"] = request.flag("workloadAnalytics")
	return object{}, nil
}

func updateSubnet(r *resource, request object) (object, *failure) {
	r.Doc["network"] = r.Doc.at("network").with(request.pick("subnetIds", "endpointAccessGatewaySubnetIds"))
	return describedEnvironment(r), nil
}

func updateSecurityAccess(r *resource, request object) (object, *failure) {
	if refusal := request.need("gatewayNodeSecurityGroupId", "defaultSecurityGroupId"); refusal != nil {
		return nil, refusal
	}
	r.Doc["securityAccess"] = request.pick("defaultSecurityGroupId").with(object{"securityGroupIdForKnox": request["gatewayNodeSecurityGroupId"]})
	return describedEnvironment(r), nil
}

func updateSSHKey(r *resource, request object) (object, *failure) {
	key := r.Doc.at("authentication").pick("loginUserName")
	switch text, id := request.text("newPublicKey"), request.text("existingPublicKeyId"); {
	case (text == "") == (id == ""):
		return nil, invalid("Give either newPublicKey or existingPublicKeyId")
	case id == "":
		key["publicKey"] = text
	default:
		key["publicKeyId"] = id
	}
	r.Doc["authentication"] = key
	return describedEnvironment(r), nil
}

func (s *Sim) updateProxy(r *resource, request object) (object, *failure) {
	if request.flag("removeProxy") {
		delete(r.Doc, "proxyConfig")
	}
	s.setProxy(r, request)
	return object{}, nil
}

func (s *Sim) setProxy(r *resource, request object) {
	if name := request.text("proxyConfigName"); name != "" {
		r.Doc["proxyConfig"] = object{
			"proxyConfigName": name, "crn": s.newCRN("environments", "proxyConfig"), "protocol": "http", "host": "proxy.sandbox.invalid", "port": 3128,
		}
	}
}

// updateTags replaces the tags, which is the less forgiving reading of the API's description.
func updateTags(r *resource, request object) (object, *failure) {
	r.Doc["tags"] = r.Doc.at("tags").with(object{"userDefined": object{}.with(request.at("tags"))})
	return describedEnvironment(r), nil
}

func (s *Sim) setGateway(r *resource, request object) (object, *failure) {
	reply, refusal := s.transition(available, "LOAD_BALANCER_ENV_UPDATE_STARTED", "LOAD_BALANCER_STACK_UPDATE_STARTED", available)(r, request)
	if refusal == nil {
		r.Doc["network"] = r.Doc.at("network").with(request.pick("endpointAccessGatewayScheme", "endpointAccessGatewaySubnetIds"))
	}
	return reply, refusal
}

func (s *Sim) scaleFreeIPA(direction float64) change {
	return func(r *resource, request object) (object, *failure) {
		count := map[string]float64{"TWO_NODE_BASED": 2, "HA": 3}[request.text("targetAvailabilityType")]
		if count == 0 || (count-r.Doc.at("freeipa").number("instanceCountByGroup"))*direction <= 0 {
			return nil, invalid("FreeIPA cannot be scaled that way to %s", request.text("targetAvailabilityType"))
		}
		reply, refusal := s.transition(available, "UPDATE_INITIATED", available)(r, request)
		if refusal == nil {
			sizeFreeIPA(r, count)
		}
		return reply, refusal
	}
}
