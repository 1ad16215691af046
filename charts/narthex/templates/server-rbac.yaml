{{- /* files/rbac.yaml is what `narthex rbac` prints. Its objects in __OTHER__ are made once for each further namespace. */}}
{{- $others := include "narthex.namespaces" . | fromJsonArray | rest }}
{{- range .Files.Get "files/rbac.yaml" | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- $_ := set $object.metadata "labels" (include "narthex.labels" $ | fromYaml) }}
{{- $text := toJson $object | replace "__NAME__" $.Release.Name | replace "__HOME__" $.Release.Namespace }}
{{- range ternary $others (list "") (contains "__OTHER__" $text) }}
---
{{ replace "__OTHER__" . $text | fromJson | toYaml }}
{{- end }}
{{- end }}
