//! Opens a cloud's bucket with the credentials in its usual environment variables.
//!
//! Given none, object_store asks the cloud's metadata service. That happens only if the installer
//! has asked for it.

use std::{sync::Arc, time::Duration};

use object_store::{
    ClientConfigKey, ObjectStore, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey as Aws},
    azure::{AzureConfigKey as Azure, MicrosoftAzureBuilder},
    gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Google},
    multipart::MultipartStore,
};
use url::Url;

use crate::{StoreError, patience::PatientConnector};

pub trait Bucket: ObjectStore + MultipartStore {}
impl<T: ObjectStore + MultipartStore> Bucket for T {}

/// Few, so that an outage reaches the render's status in seconds. The stitcher then retries for ever.
fn retries() -> RetryConfig {
    RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(10),
        ..RetryConfig::default()
    }
}

/// Passes if every variable of one of the `ways` is set.
fn require<Key>(
    cloud_identity: bool,
    ways: &[&[Key]],
    value: impl Fn(&Key) -> Option<String>,
    variables: &str,
) -> Result<(), StoreError> {
    let is_set = |key: &Key| value(key).is_some_and(|value| !value.is_empty() && value != "false");
    if cloud_identity || ways.iter().any(|keys| keys.iter().all(is_set)) {
        return Ok(());
    }
    Err(StoreError::Failed(format!(
        "no credentials: set {variables}, or pass --cloud-identity to use the cloud's metadata service"
    )))
}

/// Naming an `http://` endpoint is consent enough to plain HTTP.
fn is_plain(endpoint: Option<String>) -> bool {
    endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"))
}

pub fn s3(url: &Url, cloud_identity: bool) -> Result<Arc<dyn Bucket>, StoreError> {
    let mut builder = AmazonS3Builder::from_env()
        .with_url(url.as_str())
        .with_http_connector(PatientConnector)
        .with_retry(retries());
    let value = |key: &Aws| builder.get_config_value(key);
    let ways: [&[Aws]; 2] = [
        &[Aws::AccessKeyId, Aws::SecretAccessKey],
        &[Aws::WebIdentityTokenFile, Aws::RoleArn],
    ];
    require(
        cloud_identity,
        &ways,
        value,
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    )?;
    if is_plain(value(&Aws::S3Endpoint).or(value(&Aws::Endpoint))) {
        builder = builder.with_config(Aws::Client(ClientConfigKey::AllowHttp), "true");
    }
    Ok(Arc::new(builder.build()?))
}

pub fn gcs(url: &Url, cloud_identity: bool) -> Result<Arc<dyn Bucket>, StoreError> {
    let builder = GoogleCloudStorageBuilder::from_env()
        .with_url(url.as_str())
        .with_http_connector(PatientConnector)
        .with_retry(retries());
    let ways: [&[Google]; 3] = [
        &[Google::ServiceAccount],
        &[Google::ServiceAccountKey],
        &[Google::ApplicationCredentials],
    ];
    let variables = "GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_SERVICE_ACCOUNT_KEY";
    require(
        cloud_identity,
        &ways,
        |key| builder.get_config_value(key),
        variables,
    )?;
    Ok(Arc::new(builder.build()?))
}

pub fn azure(url: &Url, cloud_identity: bool) -> Result<Arc<dyn Bucket>, StoreError> {
    let mut builder = MicrosoftAzureBuilder::from_env()
        .with_url(url.as_str())
        .with_http_connector(PatientConnector)
        .with_retry(retries());
    let value = |key: &Azure| builder.get_config_value(key);
    let ways: [&[Azure]; 5] = [
        &[Azure::AccessKey],
        &[Azure::SasKey],
        &[Azure::Token],
        &[Azure::ClientId, Azure::AuthorityId, Azure::ClientSecret],
        &[
            Azure::ClientId,
            Azure::AuthorityId,
            Azure::FederatedTokenFile,
        ],
    ];
    require(
        cloud_identity,
        &ways,
        value,
        "AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY",
    )?;
    if is_plain(value(&Azure::Endpoint)) {
        builder = builder.with_allow_http(true);
    }
    Ok(Arc::new(builder.build()?))
}
