// Swagger UI sends the fields that were left blank, and the service refuses an empty file.
function withoutBlankFields(request) {
  if (request.body instanceof FormData) {
    for (const [name, value] of [...request.body]) if (value === "") request.body.delete(name);
  }
  return request;
}

SwaggerUIBundle({ url: "openapi.json", dom_id: "#swagger-ui", validatorUrl: null, requestInterceptor: withoutBlankFields });
